knacos_test(common knacos_common)
