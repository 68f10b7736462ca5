knacos_test(pods knacos_pods)
