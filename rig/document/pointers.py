"""TRANSITION: use rig.document.values."""

from rig.document.values import Tokens, index_of, tokens_of

__all__ = ["Tokens", "index_of", "tokens_of"]
