add_test(NAME scripts COMMAND python3 -B -m unittest discover -s ${CMAKE_CURRENT_SOURCE_DIR} -p *_test.py)
