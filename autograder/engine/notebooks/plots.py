"""Draws one figure in a fork server, so that no worker loads the backend and the fonts again."""

import matplotlib.pyplot as plt
from IPython.core.pylabtools import print_figure

from autograder.engine.notebooks.shell import shell

shell.run_line_magic("matplotlib", "inline")
figure, axes = plt.subplots()
axes.plot([0, 1], label="$x^2$")
axes.legend()
print_figure(figure)
plt.close(figure)
shell.events.trigger("post_execute")
