knacos_library(store_sqlite PUBLIC knacos_common knacos_durable PRIVATE SQLite::SQLite3)
