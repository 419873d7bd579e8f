"""Targets, activations, probes, controls and interventions."""
