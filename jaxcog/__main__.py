from jaxcog.cli import main

main()
