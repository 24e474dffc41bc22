"""The assembly text: writing it, reading it, and decoding it to NIR so that it can run."""
