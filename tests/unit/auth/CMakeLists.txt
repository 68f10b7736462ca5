knacos_test(auth knacos_auth)
