"""The searches for genomes: unit selection, our genetic algorithm, the thesis's, and its baseline."""
