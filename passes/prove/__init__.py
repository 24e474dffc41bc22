"""Proofs and counterexamples for rewrite rules."""
