"""The classic loop transformations. Each proves that it keeps the results, or says why not."""
