"""Games as text, and the language models that read it: training, loading, sampling and steering."""
