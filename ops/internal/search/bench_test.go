package search

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
)

// The commonest words of the generated catalogue are real ones, so that queries meet long lists of tools.
const commonWords = `the a of get list to in file for name create id by user update data delete search project
	resource with or return page query message read set repository table issue server new database branch add
	content text status request time group details directory value key account run send image folder comment
	configuration history screenshot browser calendar event document permission deployment subscription`

// generate returns n tools of about 1 KB, whose words follow Zipf's law over a vocabulary of 40,000.
func generate(n int) []Tool {
	random := rand.New(rand.NewPCG(1, 2))
	vocabulary := strings.Fields(commonWords)
	syllables := strings.Fields("ac al an ar be ca co con de di en er ex fi ge hu im in ing ly ma ment mo na or pa per pro qu re ri sa se sh st ta ter th ti tion to un ur ve wo")
	for len(vocabulary) < 40_000 {
		var text strings.Builder
		for range 2 + random.IntN(4) {
			text.WriteString(syllables[random.IntN(len(syllables))])
		}
		vocabulary = append(vocabulary, text.String())
	}
	zipf := rand.NewZipf(random, 1.2, 4, uint64(len(vocabulary)-1))
	words := func(count int, separator string) string {
		chosen := make([]string, count)
		for i := range chosen {
			chosen[i] = vocabulary[zipf.Uint64()]
		}
		return strings.Join(chosen, separator)
	}
	tools := make([]Tool, n)
	for i := range tools {
		properties := make([]string, 1+random.IntN(8))
		for j := range properties {
			properties[j] = fmt.Sprintf(`%q:{"type":"string","description":%q}`, words(2, "_"), words(12, " "))
		}
		name := words(3, "_")
		tools[i] = Tool{Server: vocabulary[100+i/50], Name: name, Definition: fmt.Appendf(nil,
			`{"name":%q,"description":%q,"inputSchema":{"type":"object","properties":{%s}}}`,
			name, words(10+random.IntN(60), " "), strings.Join(properties, ","))}
	}
	return tools
}

func BenchmarkSearch(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		tools := generate(n)
		index := NewIndex(tools)
		for _, c := range []struct{ kind, query string }{
			{"word", "file"},
			{"name", tools[n/2].Name},
			{"prefix", "con"},
			{"sentence", "Show me the status of every deployment in my project"},
			{"typos", "serach the repositroy for a documnet with permision and confgiuraton detials"},
			{"long", "I need to create a new branch in the repository, read the configuration file from the project directory, " +
				"update the value of the database key, then send a message with the status and details to each user in the group"},
			{"chinese", "請幫我查看專案裡每個部署的狀態"},
			{"chinese-long", "我需要在仓库里新建一个分支，从项目目录读取配置文件，更新数据库密钥的值，然后把状态和详情用消息发送给群组里的每个用户"},
			{"values", `copy C:\Users\amy\report.docx to ~/backup/ and send https://example.com/a?b=c to amy@example.com`},
			{"huge-values", strings.Repeat("read/write the file/folder @", 2000)},
			{"huge", strings.Repeat(commonWords, 2000)},
		} {
			b.Run(fmt.Sprintf("%s/%d", c.kind, n), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if _, total := index.bestAndTotal(c.query, 10); total == 0 {
						b.Fatal("no match")
					}
				}
			})
		}
	}
}

// generateChinese returns n tools of about 1 KB whose descriptions are random Chinese words.
func generateChinese(n int) []Tool {
	random := rand.New(rand.NewPCG(1, 2))
	vocabulary := strings.Fields(`的 获取 列出 文件 名称 创建 用户 更新 数据 删除 搜索 项目 资源 或 返回 页面 查询 消息 读取 设置 仓库 表格 ， 。
		服务器 数据库 分支 添加 内容 文本 状态 请求 时间 详情 目录 账户 运行 发送 图片 评论 配置 历史 截图 浏览器 日历 文档 权限 部署 佛跳墙 凤梨酥`)
	text := func(words int) string {
		var joined strings.Builder
		for range words {
			joined.WriteString(vocabulary[random.IntN(len(vocabulary))])
		}
		return joined.String()
	}
	tools := generate(n)
	for i := range tools {
		tools[i].Definition = fmt.Appendf(nil, `{"description":%q,"inputSchema":{"properties":{"id":{"description":%q},"name":{"description":%q}}}}`,
			text(60), text(40), text(40))
	}
	return tools
}

func BenchmarkNewIndex(b *testing.B) {
	for _, c := range []struct {
		name     string
		generate func(int) []Tool
		n        int
	}{{"english", generate, 1000}, {"english", generate, 10_000}, {"chinese", generateChinese, 1000}} {
		b.Run(fmt.Sprintf("%s/%d", c.name, c.n), func(b *testing.B) {
			tools := c.generate(c.n)
			before := liveBytes()
			var index *Index
			for b.Loop() {
				index = NewIndex(tools)
			}
			b.ReportMetric((liveBytes()-before)/1e6, "MB-kept")
			runtime.KeepAlive(index)
			runtime.KeepAlive(tools)
		})
	}
}

func liveBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
