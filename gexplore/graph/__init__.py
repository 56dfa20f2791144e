"""Typed program graphs as arrays, in a schema that no language owns."""
