from tabiya.cli.selection import chosen_concepts as chosen_concepts  # fmt: skip  # forwards
from tabiya.cli.selection import concept_options as concept_options  # fmt: skip  # forwards
from tabiya.cli.selection import (
    explained_concepts_option as explained_concepts_option,  # fmt: skip  # forwards
)
from tabiya.cli.selection import identity_for as identity_for  # fmt: skip  # forwards
from tabiya.cli.selection import plan_options as plan_options  # fmt: skip  # forwards
from tabiya.cli.selection import rules_option as rules_option  # fmt: skip  # forwards
from tabiya.cli.selection import time_limit_option as time_limit_option  # fmt: skip  # forwards
