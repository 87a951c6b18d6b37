"""The queries of IMITATOR's property files, each answered by property synthesis or by the inverse method."""
