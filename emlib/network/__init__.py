"""Metabolic networks, their gene rules and their elementary modes."""
