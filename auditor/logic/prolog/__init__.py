"""SWI-Prolog: the recount, background knowledge, queries and export."""
