# Save as .github/workflows/labels.yml. OWNER is the account that hosts label-audit.
name: labels
on: [push, pull_request]
jobs:
  audit:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v4
        with:
          lfs: true
      - uses: OWNER/label-audit@main
        with:
          args: check --report labels.sarif --report labels.html
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && hashFiles('labels.sarif') != '' }}
        with:
          sarif_file: labels.sarif
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: labels
          path: labels.html
