version: "2"

linters:
  default: standard
  enable: [errorlint, modernize, nilnesserr, revive, unconvert, unparam, usestdlibvars]
  settings:
    errcheck:
      # Closing what was only read loses nothing. Writers check Close themselves.
      exclude-functions: [(io.Closer).Close, (io.ReadCloser).Close, (*os.File).Close, (*net/http.Server).Close]
    staticcheck:
      checks: [all, -ST1005] # our errors are sentences, for people and models
    revive:
      rules: [{ name: exported }, { name: package-comments }, { name: context-as-argument }, { name: superfluous-else }]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
