# The grader on Linux, for staff on a Mac or Windows. docs/term.md has the command.
# The image holds the solutions: never push it to a registry.
FROM python:3.13-slim

RUN apt-get update \
    && apt-get install --yes --no-install-recommends git libseccomp2 make openssh-client \
    && rm -rf /var/lib/apt/lists/*

# The libraries come first, so that an edit to the assignment rebuilds only the last steps.
COPY requirements.txt /opt/autograder/
RUN pip install --no-cache-dir --requirement /opt/autograder/requirements.txt

# The grader is copied in, since the sandbox cannot open files on a Docker Desktop mount.
COPY . /opt/autograder/
RUN pip install --no-cache-dir /opt/autograder && rm -rf /opt/autograder

WORKDIR /work
ENTRYPOINT ["autograder"]
