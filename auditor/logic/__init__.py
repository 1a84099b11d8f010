"""The engines that propose rules, and SWI-Prolog."""
