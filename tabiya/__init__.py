"""Find the concepts in chess games, and test who has them.

Each public name is imported when it is first used, so that ``import tabiya`` costs nothing.
"""

from importlib import import_module
from typing import Any

from tabiya.version import __version__

_HOMES = {
    "api": "read_lists check_lists check_list_text read_concepts pick_concepts name_concepts",
    "errors": "TabiyaError InputError LimitError EmptySelectionError MissingDependencyError TabiyaWarning",
    "progress": "Reporter reporting",
    "jobs": "open_runner",
    "stats": "Estimate",
    "datasets.attributes": "ATTRIBUTES board_from_attributes placed",
    "datasets.concept": "Concept",
    "datasets.downloads": "fetch_games",
    "datasets.games": "Games read_games",
    "datasets.importing": "import_games",
    "datasets.positions": "Positions",
    "datasets.sample": "sample_games",
    "views.graphs": "write_graph gexf_text",
    "ccas.selectors": "Selector",
    "ccas.patterns": "Pattern",
    "ccas.relevance": "RelevanceList RelevanceLists list_text written_lists with_list",
    "ccas.concepts": "Concepts MinedConcept",
    "ccas.mining.miner": "mine nilpatterns",
    "ccas.mining.contrast": "mine_against",
    "ccas.finding": "find",
    "ccas.trends": "trend plot_trend",
    "ccas.associations": "association_rules",
    "ccas.questions.learning": "learn",
    "ccas.questions.models": "Model",
    "ccas.questions.model_files": "load_model",
    "ccas.questions.questioner": "ContradictionError Question Questioner",
    "ccas.questions.reconstruction": "reconstruct evaluate",
    "ccas.questions.session": "Session",
    "ccas.questions.quiz": "Quiz parse_question",
    "ccas.worth.scoring": "score_lists",
    "ccas.worth.suggesting": "suggest_lists",
    "rules.named": "Rules NamedConcept check_rules",
    "rules.explaining": "explain",
    "rules.induction": "induce",
    "rules.export": "export_prolog",
    "rules.graph": "named_graph",
    "rules.naming": "Namer",
    "rules.writing": "concept_clause",
    "ccas.evidence": "Results",
    "ccas.mining.bitsets": "PatternSet",
    "ccas.phrases": "attribute_name",
    "files": "write_text",
    "views.pages": "page_text",
    "datasets.boards": "Boards",
    "datasets.sampling": "sample_positions",
    "engines.leela": "Network load_network",
    "engines.uci": "EngineSpec",
    "subjects": "load_subject labelled_positions",
    "probes.subjects": "Subject TorchSubject Outputs",
    "probes.targets": "Target basic_targets concept_targets stockfish_targets",
    "probes.tables": "read_table",
    "probes.probing": "run_probes",
    "probes.interventions": "check_use",
    "probes.discovery": "discover",
    "probes.results": "save_probes",
    "belief_maps.run": "BeliefRun",
    "belief_maps.language_model": "Recipe",
    "belief_maps.narration": "narrate read_openings",
    "belief_maps.parsing": "read_moves",
    "belief_maps.mapping": "belief_map board_fit",
    "belief_maps.navigation": "route",
    "centaur.arena": "Setup",
    "centaur.openings": "read_start_positions",
    "centaur.managers": "Manager",
    "centaur.matches": "play_match",
    "centaur.report": "write_standings",
    "centaur.training": "Plan train_manager",
    "centaur.models": "load_manager",
    "centaur.decisions": "Judge",
    "centaur.explaining": "explain_team",
    "rewards.environment": "ChessEnv ReplaceIllegal LearnedReward",
    "rewards.teachers": "Teacher",
    "rewards.models": "load_reward",
    "rewards.learning": "RewardSettings train_reward",
    "rewards.scoring": "score_reward",
    "rewards.comparing": "Experiment compare_rewards",
    "rewards.explaining": "explain_rewards",
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names.split()}

__all__ = ["__version__"]
__all__.extend(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'tabiya' has no attribute '{name}'")
    return getattr(import_module(f"tabiya.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
