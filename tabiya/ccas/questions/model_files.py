"""The former home of ``load_model``."""

from tabiya.ccas.questions.models import load_model as load_model
