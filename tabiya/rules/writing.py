from tabiya.rules.clauses import concept_clause as concept_clause  # fmt: skip  # forwards
from tabiya.rules.clauses import concept_name as concept_name  # fmt: skip  # forwards
