# Save as .github/workflows/explore.yml. Replace `src` with your package, and GEXPLORE with a wheel
# or a Git URL of gexplore.
name: explore
on: [pull_request, push]
permissions:
  contents: read
jobs:
  explore:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # for --since
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install torch --index-url https://download.pytorch.org/whl/cpu
      - run: pip install . GEXPLORE
      - uses: actions/cache/restore@v4
        with:
          path: .gexplore
          key: gexplore-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: gexplore-
      - env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: >
          gexplore fuzz src --time 2m ${BASE:+--since "$BASE"}
          --markdown "$GITHUB_STEP_SUMMARY" --html gexplore.html
      - if: always() # a run with findings has a corpus worth keeping too
        uses: actions/cache/save@v4
        with:
          path: .gexplore
          key: gexplore-${{ github.run_id }}-${{ github.run_attempt }}
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: gexplore
          path: gexplore.html
