name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yml

  publish:
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      id-token: write # for provenance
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

      - run: node scripts/pack.mjs

      # The launcher goes last, so that nobody can install it before its executable exists.
      - name: Publish
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          registry=$(npm config get registry)
          npm config set "${registry#https:}:_authToken" "$NPM_TOKEN"
          version=${GITHUB_REF_NAME#v}
          case $version in *-*) tag=next ;; *) tag=latest ;; esac
          for name in queqiao-mcp-{linux,darwin,win32}-{x64,arm64} queqiao-mcp; do
            if [ "$(npm view "$name@$version" version 2>/dev/null)" = "$version" ]; then
              echo "$name@$version is already published."
            else
              npm publish "./dist/npm/$name-$version.tgz" --provenance --access public --tag "$tag"
            fi
          done
