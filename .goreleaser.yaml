# The build settings of the released executables. scripts/pack.mjs runs this and wraps the results as npm packages.
version: 2
project_name: queqiao-mcp
dist: dist/goreleaser

builds:
  - binary: queqiao-mcp
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: [-s -w]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]

# Releases go to npm, from the release workflow.
release:
  disable: true
