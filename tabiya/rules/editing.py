from tabiya.rules.clauses import lists_and_clauses as lists_and_clauses  # fmt: skip  # forwards
from tabiya.rules.clauses import with_concept_renamed as with_concept_renamed  # fmt: skip  # forwards
from tabiya.rules.clauses import without_concept as without_concept  # fmt: skip  # forwards
