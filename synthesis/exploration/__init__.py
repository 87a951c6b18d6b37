"""Zone graphs: building one, sweeping an area with them, and comparing their traces."""
