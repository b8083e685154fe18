package engine

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"
	lib "modernc.org/libquickjs"
)

// maxKeyBytes bounds the sort keys that are kept, which lie outside the engine's own limit on memory.
const maxKeyBytes = 48 << 20

// collators compare strings for js/collate.cjs. A sort compares each string many times, so its key is kept.
type collators struct {
	native
	all      []*collator
	keyBytes int

	choose value // gives the number of the collator for a pair of locales and options
	// A sort repeats its locales, so without options the last choice is kept.
	lastLocales value
	last        *collator
}

type collator struct {
	rules  *collate.Collator
	buffer collate.Buffer
	keys   [2]map[string]string // by a string's memory, for narrow and for wide ones
	// digits is set if numbers sort by value. The library's own option puts "0a" after "1".
	digits   *regexp.Regexp
	readings *strings.Replacer // for pinyin
	// In Chinese, the Han script comes before all others. The library leaves it last, so we move its weights.
	movesHan                bool
	firstLetter, lastLetter []byte
}

// add takes a language tag whose extension holds the options, and returns the new collator's number.
func (c *collators) add(name string, isNumeric bool) int {
	added := &collator{rules: collate.New(language.Make(name)), keys: [2]map[string]string{{}, {}}, movesHan: strings.HasPrefix(name, "zh")}
	if isNumeric {
		added.digits = regexp.MustCompile(`\d+`)
	}
	if strings.HasPrefix(name, "zh-u-") {
		// The library's tables have a rare reading of these common characters. Each is put after the one that precedes it in Node.
		added.readings = strings.NewReplacer("重庆", "虫\uFFFF庆", "沈", "神\uFFFF", "掠", "亂\uFFFF", "略", "亂\uFFFF\uFFFF", "乾", "钳\uFFFF", "椎", "追\uFFFF", "傀", "魁\uFFFF")
	}
	added.firstLetter = bytes.Clone(firstWeight(added.rules.KeyFromString(&added.buffer, "a")))
	// Miao is the last script before Han.
	added.lastLetter = bytes.Clone(firstWeight(added.rules.KeyFromString(&added.buffer, "\U00016F00")))
	c.all = append(c.all, added)
	return len(c.all) - 1
}

func (c *collators) chooseWith(_ value, a []value) value {
	c.choose = c.dup(a[0])
	return jsUndefined
}

// localeCompare is the method of strings. A wrapper in JavaScript would double the time of a sort.
func (c *collators) localeCompare(this value, a []value) value {
	other, locales, options := a[0], a[1], a[2]
	isPlain := options.Ftag == lib.EJS_TAG_UNDEFINED && locales.Ftag != lib.EJS_TAG_OBJECT
	if isPlain && c.last != nil && locales == c.lastLocales {
		return c.compare(c.last, this, other)
	}
	chosen := c.all[intOf(c.call(c.choose, jsUndefined, locales, options))]
	if isPlain {
		c.free(c.lastLocales)
		c.last, c.lastLocales = chosen, c.dup(locales)
	}
	return c.compare(chosen, this, other)
}

func (c *collators) compareText(_ value, a []value) value {
	return c.compare(c.all[intOf(a[0])], a[1], a[2])
}

func (c *collators) compare(chosen *collator, a, b value) value {
	return c.newInt(strings.Compare(c.keyOf(chosen, a), c.keyOf(chosen, b)))
}

func (c *collators) keyOf(chosen *collator, v value) string {
	if v.Ftag != lib.EJS_TAG_STRING { // a sort is faster if strings that are flat already skip this
		v, _ = c.flatten(v)
		defer c.free(v)
	}
	text := charsAt(pointerOf(v))
	if key, ok := chosen.keys[text.wide][string(text.bytes())]; ok {
		return key
	}
	encoded := c.borrowText(v)
	defer c.releaseText(encoded)
	key := chosen.key(encoded)
	const entryBytes = 64
	c.keyBytes += entryBytes + len(text.bytes()) + len(key)
	if c.keyBytes > maxKeyBytes {
		for _, each := range c.all {
			each.keys = [2]map[string]string{{}, {}}
		}
		c.keyBytes = 0
	}
	both := string(text.bytes()) + key // side by side, so that a lookup brings the key into the processor's cache
	chosen.keys[text.wide][both[:len(both)-len(key)]] = both[len(both)-len(key):]
	return key
}

func (c *collator) key(text []byte) string {
	if c.digits != nil {
		text = c.digits.ReplaceAllFunc(text, func(number []byte) []byte {
			number = bytes.TrimLeft(number, "0")
			return fmt.Appendf(nil, "%03d%s", len(number), number)
		})
	}
	if c.readings != nil {
		text = []byte(c.readings.Replace(string(text)))
	}
	c.buffer.Reset()
	key := c.rules.Key(&c.buffer, text)
	if !c.movesHan {
		return string(key)
	}
	var moved strings.Builder
	for weight := firstWeight(key); weight != nil; weight = firstWeight(key) {
		switch {
		case bytes.Compare(weight, c.firstLetter) < 0:
			moved.WriteByte(1)
		case bytes.Compare(weight, c.lastLetter) > 0:
			moved.WriteByte(2)
		default:
			moved.WriteByte(3)
		}
		moved.Write(weight)
		key = key[len(weight):]
	}
	moved.Write(key)
	return moved.String()
}

// firstWeight returns the primary weight at the start of a key, or nil where those end.
func firstWeight(key []byte) []byte {
	switch {
	case len(key) < 2 || key[0] == 0 && key[1] == 0:
		return nil
	case key[0] >= 0x80:
		return key[:3]
	}
	return key[:2]
}
