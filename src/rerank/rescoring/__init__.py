"""Rescoring a recogniser's n-best lists, after De Pauw and Daelemans (2006)."""
