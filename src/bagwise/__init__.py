"""Learning from label proportions: about individuals, from labels known only for groups ("bags").

>>> from bagwise import CountLikelihood
>>> model = CountLikelihood().fit(X, share, bags=group)  # doctest: +SKIP
>>> model.predict_proba(X_new)  # doctest: +SKIP
"""

import lazy_loader

# __init__.pyi lists the public names. Each loads on first use, so a command starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
