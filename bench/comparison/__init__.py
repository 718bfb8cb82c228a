"""The engine of bench/compare. A family in bench/families needs only the names exported here."""

from .inputs import data_set, mixture, mixtures, random_weights
from .spec import Accuracy, Call, Data, Family, Peer, Row

__all__ = ["Accuracy", "Call", "Data", "Family", "Peer", "Row", "data_set", "mixture", "mixtures", "random_weights"]
