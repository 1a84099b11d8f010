"""The logic engines and the Prolog bridge."""
