package search

import (
	"slices"
	"testing"
)

// People name and describe their saved scripts in their own language, and ask for them in any words.
func TestAToolInAnyLanguageIsFoundAmongEnglishOnes(t *testing.T) {
	tools := append([]Tool{
		tool("saved", "月報", "彙總銀行對帳單的每月支出"),
		tool("saved", "整理下载", "把下载文件夹里的文件按类型移动到子文件夹"),
		tool("saved", "経費まとめ", "クレジットカードの明細をカテゴリごとに集計する"),
		tool("saved", "отчёт", "Считает расходы за месяц по банковской выписке"),
		tool("saved", "주간보고", "지난주 회의록을 요약합니다"),
		tool("saved", "weekly digest", "Summarise last week's invoices"),
	}, catalogue...)
	tools = append(tools[6:], tools[:6]...)
	index := NewIndex(tools[:len(catalogue)]).With(tools[len(catalogue):])
	for name, queries := range map[string][]string{
		"月報":            {"月報", "saved/月報", "月报", "monthly bank expenses report", "bank statement", "汇总银行对账单", "每月支出", "monthly report"},
		"整理下载":          {"整理下载", "整理下載資料夾", "tidy the downloads folder"},
		"経費まとめ":         {"経費まとめ", "カードの明細を集計", "経費"},
		"отчёт":         {"отчёт", "Отчет", "расходы за месяц", "банковская выписка"},
		"주간보고":          {"주간보고", "회의록 요약"},
		"weekly digest": {"weekly digest", "彙總上週的發票"},
	} {
		for _, query := range queries {
			if found := ids(tools, index.Search(query, 1).Best); len(found) == 0 || found[0] != "saved/"+name {
				t.Errorf("%q found %v, want %s", query, found, name)
			}
		}
	}
}

func TestToolsThatAreAddedRankAsInOneIndex(t *testing.T) {
	more := []Tool{tool("saved", "page report", "Totals the visits of each page."), tool("saved", "tale", "Writes a story to a file.")}
	tools := slices.Concat(everyday, more)
	whole, joined := NewIndex(tools), NewIndex(everyday).With(more)
	for _, query := range []string{"page", "page report", "write a file", "tale", "table", "visits; stock price", "totals, screenshot, query", "xyzzy"} {
		if want, got := whole.Search(query, 3), joined.Search(query, 3); !slices.Equal(want.Best, got.Best) || want.Total != got.Total {
			t.Errorf("%q found %v of %d, want %v of %d", query, ids(tools, got.Best), got.Total, ids(tools, want.Best), want.Total)
		}
	}
}

func TestEachNeedHasItsOwnStrongMatches(t *testing.T) {
	result := NewIndex(everyday).Search("take a screenshot of the page; query", firstPage)
	strong := ids(everyday, result.Best[:result.Strong])
	if !slices.Contains(strong, "chrome/take_screenshot") || !slices.Contains(strong, "sqlite/query") || slices.Contains(strong, "chrome/close_page") ||
		!slices.Contains(ids(everyday, result.Best), "chrome/close_page") {
		t.Errorf("%v of %v are strong", strong, ids(everyday, result.Best))
	}
}
