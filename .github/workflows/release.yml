name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yml

  # Packing is a job of its own, so that a repeated publish job has the very same tarballs.
  pack:
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: stable
      - uses: actions/setup-node@v6
        with:
          node-version: 24

      - name: Check the tag against the version
        run: |
          version=$(node -p 'require("./npm/queqiao-mcp/package.json").version')
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but npm/queqiao-mcp/package.json has version $version."
            exit 1
          fi

      - run: node scripts/pack.mjs --scope "$NPM_SCOPE"
        env:
          NPM_SCOPE: ${{ vars.NPM_SCOPE }}
      - uses: actions/upload-artifact@v7
        with:
          name: tarballs
          path: dist/npm

  publish:
    needs: pack
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read
      id-token: write # for trusted publishing and provenance
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v6
        with:
          node-version: 24
          check-latest: true # trusted publishing needs npm 11.5.1 or later
      - uses: actions/download-artifact@v8
        with:
          name: tarballs
          path: dist/npm

      # Trusted publishing cannot create a package. The first release fails here, and docs/dev/releasing.md says what to do.
      - run: node scripts/publish.mjs ${{ vars.NPM_TAKE_OVER == 'true' && '--take-over' || '' }}
        env:
          NPM_CONFIG_PROVENANCE: "true"
