# A GitHub Actions job that checks the team's memory. Copy it to .github/workflows/.
# It fails a pull request that removes code which a memory cites, and each night it checks what was synced since.
name: memory
on:
  pull_request:
  schedule:
    - cron: "17 3 * * *"
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # Set the repository variable FLYTO_MEMORY to the wheel or the git+https URL that your team installs from.
      - run: pip install "$FLYTO_MEMORY"
        env:
          FLYTO_MEMORY: ${{ vars.FLYTO_MEMORY }}
      # For a memory folder that is committed with the code, give its path in place of --branch.
      - run: flyto-memory check --branch flyto/memory
