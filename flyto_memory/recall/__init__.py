"""Finding memories: the analyser, the search index, ranking, the silence gate and freshness."""
