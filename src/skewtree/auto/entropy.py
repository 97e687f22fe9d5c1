"""Entropy of class masses."""

from scipy.special import entr

from skewtree.runtime.arrays import Floats


def entropy_mass(masses: Floats) -> Floats:
    """The entropy, in nats, of each line of class masses, times the line's total."""
    return entr(masses).sum(axis=-1) - entr(masses.sum(axis=-1))
