package search

import "testing"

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
	index := NewIndex(tools)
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
