"""What relevance lists are worth in questions saved, and which would be worth more."""
