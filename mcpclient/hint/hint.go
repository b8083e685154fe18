// Package hint writes the commands that messages tell people to run. Queqiao does not put us on PATH, and a
// terminal lacks the Worker's variables, so each command says in full what it needs.
package hint

import (
	"os"
	"runtime"
	"strings"
	"unicode"

	"al.essio.dev/pkg/shellescape"

	"queqiao-mcp/mcpclient/paths"
	"queqiao-mcp/mcpclient/state"
)

// Command returns a line that runs this executable with args, on the same config file and state folder.
// It is written for sh, or on Windows for PowerShell.
func Command(configPath string, args ...string) string {
	program, err := os.Executable()
	if err != nil {
		program = os.Args[0]
	}
	words := []string{program}
	if configPath != "" && !isUsualPlace(configPath) {
		words = append(words, "--config", paths.Absolute(configPath))
	}
	words = append(words, args...)
	stateDir := os.Getenv(state.Variable)
	if stateDir != "" {
		stateDir = paths.Absolute(stateDir)
	}
	if runtime.GOOS == "windows" {
		return forPowerShell(stateDir, words)
	}
	return forSh(stateDir, words)
}

// isUsualPlace reports whether the file is found without --config, with or without QUEQIAO_MCP_CONFIG.
func isUsualPlace(configPath string) bool {
	usual, err := paths.UsualConfigFile()
	chosen, _ := paths.ConfigFile()
	return err == nil && chosen == usual && paths.Absolute(configPath) == usual
}

func forSh(stateDir string, words []string) string {
	line := shellescape.QuoteCommand(words)
	if stateDir != "" {
		line = state.Variable + "=" + shellescape.Quote(stateDir) + " " + line
	}
	return line
}

// forPowerShell quotes a command for PowerShell. Where it can, it uses forms that cmd.exe reads the same way.
func forPowerShell(stateDir string, words []string) string {
	line := words[0]
	if !isBareWord(line) {
		line = "& " + singleQuote(line) // without &, a quoted word is only a string
	}
	for _, word := range words[1:] {
		switch {
		case isBareWord(word):
			line += " " + word
		case strings.ContainsAny(word, "\"“”„`$%!") || strings.HasSuffix(word, `\`):
			line += " " + singleQuote(word)
		default:
			line += ` "` + word + `"`
		}
	}
	if stateDir != "" {
		line = "$env:" + state.Variable + " = " + singleQuote(stateDir) + "; " + line
	}
	return line
}

// isBareWord reports whether PowerShell takes a word literally without quotes.
func isBareWord(word string) bool {
	// PowerShell expands a leading ~, and splits -a.b in two.
	if word == "" || word[0] == '~' || word[0] == '-' && strings.ContainsAny(word, ".:") {
		return false
	}
	return !strings.ContainsFunc(word, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(`-_.:\/~`, r)
	})
}

// singleQuote quotes a word for PowerShell. It also doubles typographic quotes, which PowerShell takes for plain ones.
func singleQuote(word string) string {
	return "'" + strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛").Replace(word) + "'"
}
