from gexplore.cli.main import run

run()
