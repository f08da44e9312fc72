package text

import (
	"strings"
	"sync"
)

// traditionalPairs holds common traditional characters, each with its simplified form.
const traditionalPairs = `
	們们 個个 這这 來来 為为 爲为 國国 說说 時时 會会 對对 過过 後后 還还 沒没 麼么 樣样 現现 發发 髮发 開开 經经 學学 實实
	動动 進进 種种 長长 當当 從从 點点 兩两 機机 關关 業业 將将 與与 間间 問问 題题 體体 電电 應应 裡里 裏里 產产 無无 頭头
	見见 義义 數数 據据 庫库 資资 討讨 論论 話话 語语 讓让 給给 幾几 嗎吗 誰谁 請请 謝谢 該该 認认 識识 覺觉 聽听 讀读 寫写
	買买 賣卖 錢钱 車车 門门 東东 風风 飛飞 馬马 魚鱼 鳥鸟 龍龙 書书 畫画 愛爱 樂乐 歡欢 氣气 熱热 員员 務务 報报 場场 處处
	變变 條条 結结 統统 計计 設设 備备 網网 絡络 線线 聯联 係系 繫系 軟软 腦脑 視视 頻频 圖图 檔档 碼码 號号 錯错 誤误 測测
	試试 驗验 證证 確确 權权 戶户 帳帐 錄录 載载 傳传 輸输 選选 擇择 項项 標标 準准 規规 則则 劃划 記记 憶忆 儲储 訊讯 議议
	決决 辦办 導导 師师 級级 組组 織织 團团 隊队 區区 縣县 鄉乡 鎮镇 臺台 灣湾 華华 漢汉 歷历 曆历 歲岁 歐欧 亞亚 蘭兰 羅罗
	爾尔 維维 納纳 劉刘 陳陈 張张 楊杨 黃黄 趙赵 吳吴 孫孙 鄭郑 軍军 戰战 爭争 黨党 總总 領领 舉举 濟济 貿贸 價价 貨货 費费
	銀银 險险 質质 稅税 廠厂 農农 醫医 藥药 療疗 護护 衛卫 環环 節节 較较 並并 於于 卻却 雖虽 雙双 單单 隻只 萬万 億亿 難难
	簡简 復复 複复 雜杂 遠远 邊边 達达 運运 連连 適适 遊游 戲戏 遲迟 遺遗 離离 陽阳 陰阴 際际 陸陆 隨随 階阶 雲云 靜静 頁页
	順顺 須须 預预 類类 顯显 願愿 顧顾 額额 顏颜 飯饭 館馆 飲饮 餘余 麵面 雞鸡 麗丽 齊齐 齡龄 專专 屬属 層层 島岛 帶带 幫帮
	幹干 廣广 廳厅 強强 彈弹 徵征 態态 慣惯 懷怀 換换 擊击 擔担 擁拥 擴扩 擬拟 損损 斷断 構构 極极 檢检 樓楼 樹树 橋桥 歸归
	殺杀 況况 減减 溫温 滿满 溝沟 災灾 燈灯 營营 獨独 獲获 獎奖 畢毕 異异 盡尽 監监 盤盘 眾众 礎础 禮礼 稱称 積积 穩稳 競竞
	筆笔 範范 築筑 簽签 紀纪 約约 紅红 純纯 紙纸 細细 終终 絕绝 綠绿 緊紧 編编 練练 縮缩 績绩 續续 繼继 習习 聖圣 聞闻 聲声
	職职 腳脚 臉脸 臨临 興兴 舊旧 藝艺 葉叶 蘇苏 藍蓝 蘋苹 術术 補补 裝装 製制 親亲 觀观 覽览 觸触 訂订 訓训 訪访 許许 評评
	詞词 詢询 詳详 誌志 課课 調调 談谈 講讲 譯译 負负 財财 責责 貴贵 購购 賽赛 贏赢 趕赶 躍跃 輕轻 輛辆 輪轮 輯辑 轉转 週周
	郵邮 釋释 針针 銷销 鍵键 鐘钟 鐵铁 鏡镜 鏈链 鎖锁 閉闭 閱阅 響响 驅驱 驚惊 優优 勢势 勞劳 勝胜 勵励 協协 參参 嚴严 圍围
	園园 圓圆 壓压 壞坏 塊块 執执 堅坚 夠够 夢梦 媽妈 婦妇 寶宝 審审 尋寻 兒儿 內内 創创 劇剧 剛刚 刪删 別别 側侧 傷伤 僅仅
	偉伟 佈布 啟启 喚唤 餵喂 喲哟 囉啰 妳你 牠它 麽么 啓启 紹绍 狀状 佔占 陣阵 韓韩 鮮鲜 憲宪 歎叹 禦御 聰聪 煩烦 憂忧 慮虑
	懶懒 貓猫 豬猪 蟲虫 槍枪 艦舰 蓋盖 虛虚 濕湿 淨净 潔洁 滅灭 漸渐 燒烧 礦矿 竊窃 糧粮 綜综 罰罚 膠胶 訴诉 診诊 詩诗 誠诚
	豐丰 貢贡 貼贴 賴赖 贊赞 讚赞 軌轨 辭辞 遞递 遷迁 鄰邻 隱隐 靈灵 頂顶 養养 髒脏 鬆松 鬥斗 鬧闹
`

var simplifiedForms = sync.OnceValue(func() map[rune]rune {
	forms := map[rune]rune{}
	for pair := range strings.FieldsSeq(traditionalPairs) {
		forms[firstRune(pair)] = lastRune(pair)
	}
	return forms
})

// simplified respells text for look-ups in the dictionary and the stop words, never for showing.
func simplified(text string) string {
	forms := simplifiedForms()
	return strings.Map(func(r rune) rune {
		if form, ok := forms[r]; ok {
			return form
		}
		return r
	}, text)
}
