"""A cartography as its user meets it: in words, and as an object that can summarise, draw and save itself."""
