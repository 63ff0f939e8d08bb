# Publishes the assignment to the students' repository. docs/tas.md has the set-up.
name: release

on:
  workflow_dispatch:

permissions: {}

concurrency:
  group: release

defaults:
  run:
    shell: bash

jobs:
  release:
    name: Check and publish
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
    steps:
      - name: Refuse to run in a public repository
        env:
          PRIVATE: ${{ github.event.repository.private }}
        run: |
          if [ "$PRIVATE" != true ]; then
            echo "::error::This repository holds the solutions, so it must be private."
            exit 1
          fi

      - uses: actions/checkout@v7
        with:
          persist-credentials: false

      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"

      - name: Install
        run: pip install --editable ".[release]"

      - name: Run the release checks
        run: autograder release --check

      - name: Publish
        env:
          STUDENT_REPOSITORY: ${{ vars.STUDENT_REPOSITORY }}
          RELEASE_TOKEN: ${{ secrets.RELEASE_TOKEN }}
          # Git runs this when it needs the password, so no URL, argument or file holds the token.
          HELPER: '!f() { echo username=x-access-token; echo "password=$RELEASE_TOKEN"; }; f'
        run: |
          : "${STUDENT_REPOSITORY:?Set this repository variable}" "${RELEASE_TOKEN:?Set this secret}"
          with_token() { git -c credential.helper= -c credential.helper="$HELPER" "$@"; }
          with_token clone -- "$STUDENT_REPOSITORY" "$RUNNER_TEMP/students"
          env -u RELEASE_TOKEN autograder release --to "$RUNNER_TEMP/students"
          with_token -C "$RUNNER_TEMP/students" push origin HEAD
