package policy

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// SQL is read without a parser, since each database has its own grammar. Comments and literals are blanked, and what is
// left is matched, in upper case and with single spaces. Prose, such as a search for "delete from my phone and tablet",
// does not match.

type sqlPatterns struct {
	// Databases disagree on backslashes and on #, so each of these finds the comments, literals and quoted names in one way.
	dialects []*regexp.Regexp
	start    *regexp.Regexp // of a statement
	harmless *regexp.Regexp // what has the words of a loss, and is none
	loss     *regexp.Regexp
}

var sql = sync.OnceValue(func() sqlPatterns {
	const (
		name    = `[^ (),=]+`
		clause  = `(WHERE|USING|RETURNING|ORDER|LIMIT|OUTPUT|FROM|JOIN|INNER|LEFT|RIGHT|CROSS|PARTITION|INDEXED|WITH|CASCADE|RESTRICT|RESTART|CONTINUE|PURGE|ON|END|GO|COMMIT|SELECT|INSERT|UPDATE|DELETE|DROP)\b`
		follows = `( AS)?( ` + name + `)?( ?$| ?[,()]| ` + clause + `)` // a table's name, and may be an alias
	)
	return sqlPatterns{
		dialects: []*regexp.Regexp{
			regexp.MustCompile(`--.*|(?s:/\*.*?\*/)|'[^']*'|"[^"]*"|\[[^\]]*\]|` + "`[^`]*`"),
			regexp.MustCompile(`-- .*|#.*|/\*!\d*|(?s:/\*.*?\*/|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|` + "`[^`]*`"),
		},
		start:    regexp.MustCompile(`^\(|^(SELECT|WITH|INSERT|UPDATE|DELETE|DROP|TRUNCATE|ALTER|CREATE|MERGE|REPLACE|BEGIN|START|DO|EXPLAIN|SET|USE|DECLARE|IF|MATCH)\b`),
		harmless: regexp.MustCompile(`\bON (DELETE|UPDATE) (SET|CASCADE|RESTRICT|NO|CURRENT_TIMESTAMP|NOW)\b|\bFOR UPDATE\b|\bDROP (NOT NULL|DEFAULT|CONSTRAINT)\b|^EXPLAIN( QUERY PLAN)? (DELETE|UPDATE) .*|^CREATE( TEMP)? TRIGGER .*`),
		loss: regexp.MustCompile(`\b(` + strings.Join([]string{
			`DELETE( LOW_PRIORITY| QUICK| IGNORE| TOP ?\(\d+\))* FROM( ONLY)? ` + name + follows,
			`DELETE ` + name + `(, ?` + name + `)* (FROM .* )?(WHERE|JOIN)\b`,
			`^DELETE ` + name + `$|^MATCH .* DELETE `, // T-SQL and Cypher need no FROM
			`UPDATE .*\bSET [^=]+=`,
			`DROP (TEMPORARY |MATERIALIZED |FOREIGN )?(TABLE|DATABASE|SCHEMA|VIEW|INDEX|COLLECTION|KEYSPACE|OWNED BY)( IF EXISTS)? ` + name + follows,
			`TRUNCATE( TABLE)?( ONLY)? ` + name + `( ?$| ?,| ` + clause + `)`,
			`ALTER TABLE .* (DROP|DELETE|TRUNCATE|UPDATE) `,
			`(REPLACE INTO|INSERT OVERWRITE|CREATE OR REPLACE TABLE) `,
			`(THEN|DETACH) DELETE\b|(DO|THEN) UPDATE SET\b|DUPLICATE KEY UPDATE\b`,
		}, "|") + `)`),
	}
})

var lossWords = []string{"DELETE", "UPDATE", "DROP", "TRUNCATE", "REPLACE", "OVERWRITE"}

// losesRows reports whether a text has a statement that deletes or overwrites rows.
func losesRows(text string) bool {
	text = strings.ToUpper(strings.TrimPrefix(text, "\uFEFF"))
	if !slices.ContainsFunc(lossWords, func(word string) bool { return strings.Contains(text, word) }) {
		return false
	}
	patterns := sql()
	for _, dialect := range patterns.dialects {
		code := dialect.ReplaceAllStringFunc(text, func(quoted string) string {
			if strings.ContainsAny(quoted[:1], "-/#") {
				return " "
			}
			return " X "
		})
		isSQL := false // after one statement, the next may start with any word
		for statement := range strings.SplitSeq(code, ";") {
			statement = strings.NewReplacer(" . ", ".", " .", ".", ". ", ".").Replace(strings.Join(strings.Fields(statement), " "))
			isSQL = isSQL || patterns.start.MatchString(statement)
			if isSQL && patterns.loss.MatchString(patterns.harmless.ReplaceAllString(statement, "_")) {
				return true
			}
		}
	}
	return false
}
