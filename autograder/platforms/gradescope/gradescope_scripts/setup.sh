#!/usr/bin/env bash
# Gradescope runs this as root, once, when it builds the image.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022  # a student's code runs as another user, and must be able to read Python

# The image's own python3 may be too old, and Gradescope needs it left as it is.
python3 -m pip --version || (apt-get update && apt-get install -y python3-pip)
python3 -m pip install --quiet --target tools uv
export UV_PYTHON_INSTALL_DIR="$PWD/python"
export UV_COMPILE_BYTECODE="${UV_COMPILE_BYTECODE:-1}"  # or every submission would pay for it
tools/bin/uv venv --no-project --python "${UV_PYTHON:-3.13}" venv
tools/bin/uv pip install --python venv --requirement source/requirements.txt
venv/bin/python -m compileall -q source/autograder
chmod 700 source
