knacos_test(fanout knacos_fanout)
