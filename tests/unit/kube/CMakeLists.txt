knacos_test(kube knacos_kube)
