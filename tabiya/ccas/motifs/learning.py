from tabiya.ccas.motifs.learner import LearnedMotif as LearnedMotif  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
from tabiya.ccas.motifs.learner import learn_motif as learn_motif  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # forwards
