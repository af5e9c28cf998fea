"""The way to one input's rule."""

import numpy as np

from leadline._explain.units.inquiry import Held, Inquiry


def steer(inquiry: Inquiry) -> None:
    rule: Held = ()
    while not inquiry.test(rule).certified and len(rule) < (inquiry.options.max_conditions or len(inquiry.live)):
        kept, places = inquiry.seen()
        matching = kept[:, rule].all(axis=1)
        kept, hits = kept[matching], inquiry.hits(places[matching])
        gains = (hits - hits.mean()) @ kept
        gains[list(rule)] = -np.inf
        rule = (*rule, int(gains.argmax()))
